"""The local web page. Each view has an address, and is made on the server from `Coatt`'s answers."""
