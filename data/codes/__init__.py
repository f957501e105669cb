"""Codes that an ad may carry, such as symbols, and the coder that scores them."""
