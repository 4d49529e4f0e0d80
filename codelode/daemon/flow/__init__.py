"""Control flow and data flow inside one function, computed on demand: text in, records out."""
