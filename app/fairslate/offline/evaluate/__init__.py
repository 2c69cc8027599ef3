"""What policies and predictors achieve on files."""
