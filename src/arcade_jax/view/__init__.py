"""Videos, plots and reports."""
