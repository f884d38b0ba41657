# Optional libraries that add a file format or read one faster.
