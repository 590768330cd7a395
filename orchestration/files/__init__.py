"""Files: those that people attach, and those that code makes."""
