"""Creates a conda-forge environment with py-rattler: create.py CACHE PREFIX SPEC..."""

import asyncio
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def create(cache: Path, prefix: Path, specs: list[str]) -> None:
    print("resolving packages", flush=True)
    records = await solve(
        ["conda-forge"],
        specs,
        gateway=Gateway(cache_dir=cache / "repodata"),
        virtual_packages=VirtualPackage.detect(),
    )
    megabytes = sum(record.size or 0 for record in records) >> 20
    print(f"installing {len(records)} packages ({megabytes} MB)", flush=True)
    await install(records, target_prefix=prefix, cache_dir=cache / "packages", show_progress=True)


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
