"""The options for reading a table."""

from argparse import ArgumentParser, BooleanOptionalAction

from functree.cli.options.common import count


def add_reading(command: ArgumentParser) -> None:
    add = command.add_argument_group(
        "reading the table (by default, told from the file)"
    ).add_argument
    add(
        "--missing",
        action="append",
        default=[],
        metavar="TEXT",
        help="a cell that means missing; may be repeated",
    )
    add("--encoding", metavar="NAME", help="such as utf-8 or cp1250")
    add("--delimiter", metavar="CHAR", help="a character, or tab, or space")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--header", action=BooleanOptionalAction, help="without one, columns are x0, x1, ...")
    add("--skip-rows", type=count, metavar="N", help="lines above the table")
    add("--decimal", choices=".,", metavar="MARK", help="the decimal mark: . or ,")
    add("--day-first", action="store_const", const=True, help="01/02/2024 is in February")
    add(
        "--month-first",
        action="store_const",
        const=False,
        dest="day_first",
        help="01/02/2024 is in January",
    )
    add("--case", choices=["merge", "keep"], help="what to do with Yes, yes and YES in a column")
    add("--format", choices=["coded"], help="the integer-coded teaching format")
