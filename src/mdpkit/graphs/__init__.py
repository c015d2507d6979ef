"""What the graph of possible moves alone can tell: components, reachability, end components and quotients."""
