"""A package index on loopback, with tiny wheels made on the spot."""

import io
import zipfile

from tests.support.http import Response, html


def publish(site, name, files, version="1.0", requires=()):
    """Adds a wheel of these files, by path, to the index that `site` serves under /simple."""
    offer(site, name, *wheel(name, files, version, requires))


def wheel(name, files, version="1.0", requires=()):
    """Its file name and its content."""
    stem = f"{name.replace('-', '_')}-{version}"
    needs = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
    files = files | {
        f"{stem}.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        f"{stem}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    record = "".join(f"{path},,{len(text)}\n" for path, text in files.items()) + f"{stem}.dist-info/RECORD,,\n"
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, text in (files | {f"{stem}.dist-info/RECORD": record}).items():
            archive.writestr(path, text)
    return f"{stem}-py3-none-any.whl", content.getvalue()


def offer(site, name, file_name, content):
    site.pages[f"/{file_name}"] = Response(200, content, content_type="application/zip")
    listing = site.pages.get(f"/simple/{name}/", html(""))
    site.pages[f"/simple/{name}/"] = html(f'{listing.body}<a href="/{file_name}">{file_name}</a>')
