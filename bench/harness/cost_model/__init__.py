"""Cost models of the Raspberry Pi 4 and 5, for corehum and the peers."""
