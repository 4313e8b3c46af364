"""Work that repeats fits: studies, their stored rows, and cross-validation."""
