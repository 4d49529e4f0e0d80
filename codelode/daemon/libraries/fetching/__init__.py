"""Downloads a library's docs into memory. `orders` is the way in, and `connections` the only way out."""
