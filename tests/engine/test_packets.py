import random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from stmotif_spark.spark.packets import PacketJoiner, to_packets


@given(arrays(st.sampled_from(["i4", "i8", ">i4", "u1", "?", "f8"]), array_shapes(min_dims=0, max_dims=3, min_side=0)))
def test_messages_arrive_whole_in_any_order(array):
    large = np.arange(-1, 90_000)
    packets = [*to_packets(1, (0,), [array.T, large]), *to_packets(1, (1,), [array.T, large])]
    random.Random(array.size).shuffle(packets)
    joiner = PacketJoiner()
    messages = [message for packet in packets for message in joiner.add(packet)]
    assert len(packets) > len(messages) == 2
    for small, long in messages:
        np.testing.assert_array_equal(small, array.T)
        np.testing.assert_array_equal(long, large, strict=True)
