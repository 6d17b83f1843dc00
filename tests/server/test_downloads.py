import asyncio

import pytest
from starlette.exceptions import HTTPException

from nmt.server import downloads
from nmt.server.downloads import SMALLEST, Downloads


def test_only_fetched_files_make_room_for_others():
    async def run():
        files = Downloads(2 * SMALLEST)
        first, second = files.add("first", b"1"), files.add("second", b"2")
        with pytest.raises(HTTPException, match="429"):
            files.check_room()
        assert files.fetch(second) == files.fetch(second) == ("second", b"2")
        files.check_room()
        with pytest.raises(HTTPException, match="404"):
            files.fetch(second)
        assert files.fetch(first) == ("first", b"1")

    asyncio.run(run())


@pytest.mark.parametrize("limit", ["KEPT_SECONDS", "KEPT_AFTER_DOWNLOAD"])
def test_files_expire(monkeypatch, limit):
    async def run():
        files = Downloads(SMALLEST)
        token = files.add("name", b"data")
        if limit == "KEPT_AFTER_DOWNLOAD":
            files.fetch(token)
        await asyncio.sleep(0.01)
        with pytest.raises(HTTPException, match="404"):
            files.fetch(token)
        files.check_room()

    monkeypatch.setattr(downloads, limit, 0)
    asyncio.run(run())
