"""Planning: the algorithms that solve a known model, and the bounds that certify them."""
