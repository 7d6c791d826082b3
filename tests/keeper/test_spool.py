from hypothesis import given
from hypothesis import strategies as st

from foxflow.terminal.spool import Spool

LIMIT = 40


@given(pieces=st.lists(st.binary(max_size=50), max_size=12))
def test_a_spool_keeps_both_ends_at_their_offsets_within_its_limit(tmp_path_factory, pieces):
    folder, whole = tmp_path_factory.mktemp("spool"), b"".join(pieces)
    writer, reader = Spool(str(folder / "out"), LIMIT), Spool(str(folder / "out"), LIMIT)
    for piece in pieces:
        writer.write(piece)
    writer.close()
    assert writer.size == len(whole)
    assert sum(segment.stat().st_size for segment in folder.iterdir()) <= LIMIT
    assert all(whole[offset:].startswith(data) for offset, data in reader.chunks(0, len(whole)))
    kept = reader.read(0, len(whole))
    assert kept.startswith(whole[: LIMIT // 2])
    assert kept.endswith(whole[-LIMIT // 4 :])
    assert kept == whole or len(whole) > LIMIT
