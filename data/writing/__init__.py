"""What statements are composed of: the catalogue, and the brand and claims that an ad prints."""
