"""The methods of `dbml.connect()`. Each imports the library when it is called, which keeps `dbml --help` instant."""
