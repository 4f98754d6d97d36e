"""What a presence can do. Each faculty gives the loop its tools, its briefing and its reflexes."""
