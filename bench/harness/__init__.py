"""Times corehum beside its peers, and writes the figures of docs/performance.md."""
