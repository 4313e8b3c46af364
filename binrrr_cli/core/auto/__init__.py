"""The default method, `auto`, and its linear part. Start at method.py."""
