"""Speed and memory, measured on real servers. Nothing here is shipped."""
