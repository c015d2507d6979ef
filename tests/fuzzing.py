"""Odd values, and the places in a document to put them."""

from hypothesis import strategies as st

values = st.recursive(
    st.sampled_from(["a", "M", "", "1/3", "1/0", "0,1", "a M", "up", "x", True, 0, 1, -1, 2, 10**400, 0.5])
    | st.floats()
    | st.dates(),
    lambda inner: (
        st.lists(inner, max_size=5) | st.dictionaries(st.sampled_from(["a", "M", "state", "fraction"]), inner)
    ),
    max_leaves=6,
)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])
