"""Questions about ads: `Coatt`, and a module for each kind of question."""
