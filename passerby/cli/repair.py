from passerby.cli._options import DataOption, SiteOption


def command(site: SiteOption = None, data: DataOption = None) -> None:
    """Keep all that can still be read of a stopped hub's damaged store."""
    from passerby.live.backups import repair
    from passerby_shared.config.site_file import load_site

    lost = repair(load_site(site, data).data)
    if lost is None:
        print("The store is sound: nothing was changed.")
        return
    print("Repaired. Rows lost:" if lost else "Repaired, with nothing lost.")
    for table, count in lost.items():
        print(f"  {table}: {'an unknown number' if count is None else count}")
