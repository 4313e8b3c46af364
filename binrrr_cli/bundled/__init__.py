"""Data that ships in the wheel."""
