"""What people said about ads: annotations, the ads that they belong to, candidate lists and splits."""
