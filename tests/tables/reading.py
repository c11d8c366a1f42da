"""Small files for the tests to read."""

import io

import openpyxl

import functree as ft


def read(content, **options):
    data = content.encode() if isinstance(content, str) else content
    return ft.read_table(io.BytesIO(data), **options)


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([None if cell != cell else cell for cell in row])
    book.save(content := io.BytesIO())
    return content.getvalue()


def fitted(content, target="y", **options):
    return ft.fit(read(content, **options), target, ft.CART())


def answers(model, content, **options):
    return ft.predict(model, read(content, **options)).tolist()
