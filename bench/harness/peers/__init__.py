"""What corehum is compared with, each at its best settings. A peer is imported only when it is loaded."""
