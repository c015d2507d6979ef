"""UMB, the unified Markov binary format of Storm and PRISM. Its specification is at github.com/pmc-tools/umb."""
