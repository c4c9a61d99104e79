"""Times every command and public function, on inputs of many shapes."""
