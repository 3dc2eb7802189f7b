"""Archives and workbooks, made in memory."""

import io
import zipfile


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def workbook(rows):
    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{value}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
    link = '<Relationships><Relationship Id="r" Type="{}" Target="{}"/></Relationships>'
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    return zipped(
        **{
            "_rels/.rels": link.format(f"{kinds}/officeDocument", "xl/workbook.xml"),
            "xl/workbook.xml": f'<workbook xmlns:r="{kinds}"><sheets>'
            '<sheet name="a" r:id="r"/></sheets></workbook>',
            "xl/_rels/workbook.xml.rels": link.format(f"{kinds}/worksheet", "worksheets/a.xml"),
            "xl/worksheets/a.xml": f"<worksheet><sheetData>{data}</sheetData></worksheet>",
        }
    )
