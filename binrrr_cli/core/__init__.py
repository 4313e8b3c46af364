"""The numerical methods. Nothing here knows of files, pandas or click."""
