"""The packages that install without asking. Models invent package names, and attackers register them."""

import re

_SAME_NAME = """
aiohttp altair anyio arch arrow astropy attrs babel bitarray black bokeh boltons cachetools catboost cerberus chardet
chess click cloudpickle colorama cryptography cvxpy cycler dask dateparser deap dill duckdb emoji faker fastparquet
feedparser folium ftfy fuzzywuzzy gensim geopandas geopy gmpy2 graphviz h5py holidays html5lib httpx humanize
hypothesis igraph imageio inflect isodate jellyfish jinja2 jmespath joblib jsonlines jsonschema kaleido langdetect
librosa lifelines lightgbm lxml markdown matplotlib missingno mlxtend more_itertools mplfinance mpmath msgpack natsort
netCDF4 networkx nltk num2words numba numexpr numpy numpy_financial openpyxl optuna orjson ortools packaging pandas
patsy pdfplumber pendulum phonenumbers pingouin pint plotly plotnine pmdarima polars prettytable prophet psutil pulp
pyarrow pycountry pydantic pydot pygments pymupdf pyparsing pypdf PyPDF2 pyproj pyreadstat pytest pytz pyxlsb qrcode
rapidfuzz regex reportlab requests rich scipy seaborn setuptools shap shapely simplejson simpy six sortedcontainers
soundfile spacy sqlalchemy sqlparse squarify statsmodels sympy tables tabulate termcolor textblob textstat thefuzz
tiktoken toml tomli tomlkit toolz torch tqdm typing_extensions tzdata ujson uncertainties unidecode urllib3 wordcloud
xarray xgboost xlrd xlsxwriter xlwt xmltodict zstandard
"""
_OTHER_NAME = {
    "attr": "attrs",
    "Bio": "biopython",
    "bs4": "beautifulsoup4",
    "charset_normalizer": "charset-normalizer",
    "constraint": "python-constraint2",
    "Crypto": "pycryptodome",
    "cv2": "opencv-python-headless",
    "dateutil": "python-dateutil",
    "docx": "python-docx",
    "dotenv": "python-dotenv",
    "fitz": "pymupdf",
    "fpdf": "fpdf2",
    "imblearn": "imbalanced-learn",
    "jwt": "pyjwt",
    "Levenshtein": "levenshtein",
    "mpl_toolkits": "matplotlib",
    "odf": "odfpy",
    "pdfminer": "pdfminer.six",
    "PIL": "pillow",
    "pptx": "python-pptx",
    "pylab": "matplotlib",
    "python_calamine": "python-calamine",
    "pywt": "pywavelets",
    "ruamel": "ruamel.yaml",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "slugify": "python-slugify",
    "umap": "umap-learn",
    "vaderSentiment": "vadersentiment",
    "yaml": "pyyaml",
    "z3": "z3-solver",
}

WELL_KNOWN = {name: name.lower().replace("_", "-") for name in _SAME_NAME.split()} | _OTHER_NAME
"""The package that provides each import name."""


def named_in(message: str) -> str | None:
    """The first well-known module that a library's "missing optional dependency" message asks for."""
    pattern = r"['`\"](?:Import )?([\w.-]+)['`\"]|([\w.-]+) is required|[Ii]nstall (?:the )?([\w.-]+)"
    by_package = {package: module for module, package in WELL_KNOWN.items()}
    for groups in re.findall(pattern, message):
        name = "".join(groups).rstrip(".")
        if module := name if name in WELL_KNOWN else by_package.get(name.lower()):
            return module
    return None
