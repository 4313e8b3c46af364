"""Results as tables, figures and pages."""

FORMATS = ("text", "markdown", "latex", "csv", "html")
