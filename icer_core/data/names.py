"""The usual names of things. Each pattern is meant for ``fullmatch``, whatever the case."""

import re


def _words(*choices: str) -> re.Pattern[str]:
    """In a choice, ~ stands for whatever may come between two words."""
    return re.compile("|".join(choices).replace("~", r"[ _.\-]?"), re.IGNORECASE)


_SAMPLE = (
    "sample|patient|subject|participant|individual|case|donor|specimen|cell|animal|mouse|obs|person"
)
_FEATURE = (
    "feature|gene|probe(~set)?|protein|transcript|peak|otu|asv|taxon|taxa|metabolite|mirna|cpg|snp"
    "|variable|var|analyte|ensembl(~gene)?|entrez(~gene)?|hugo"
)
_KEY = "id|identifier|name|no|nr|number|code|barcode"
_TRUTH = "(true|gt|gnd|class|cluster|ground~truth)?~(labels?|lables?)~\\d?|(ground~)?truth|gt|gnd"

# Variables of an array file
VIEW = _words("views?(~.*)?")
CONTRACT_VIEW = _words(r"view_\d+")
VIEW_CELL = _words("x|xs|data|fea|feats?|features?|views?")
VIEW_NAMES = _words("views?~(names?|meanings?)")
LABELS = _words(
    _TRUTH, "y|y~true|true~y|truthf|targets?|class(es)?|labs?|(true~)?class~ids?", ".*_labels?"
)
MASK = _words(
    "(.*[_.])?masks?(~.*)?|ind|index|indicators?|folds?|sn|observed|present|presence|available"
)
FEATURE_NAMES = _words(f"(.*_)?({_FEATURE}|col|column)(s|~names?|~ids)(_.*)?")
MISSING = _words(".*(miss|absent).*")
SAMPLE_IDS = _words(f"({_SAMPLE})s?~(({_KEY})s?)?|ids?|names|row~names|barcodes?")

# Columns of a table
SAMPLE_ID = _words(f"({_SAMPLE})s?~({_KEY})?|(.*[ _.])?barcode|#~sample~id")
FEATURE_ID = _words(f"#?~({_FEATURE})s?~({_KEY}|symbol)?s?|symbol|id~ref")
ANY_ID = _words("(.*[ _.\\-])?id|ids|identifier|name|index|row~names?|key|(?-i:.*[a-z]I[Dd])")
UNNAMED = _words(r"|unnamed: 0(\.\d)?|__index_level_0__|\.\.\.1|row")
LABEL_COLUMN = _words(_TRUTH, "class|true~class|y~true")
MAYBE_LABEL_COLUMN = _words("y|target|cluster")
CLASS_WORD = _words("(.*~)?subtypes?|(cell~)?types?|diagnosis|category|categories|species")
NOT_A_FEATURE = _words(f"({_SAMPLE})~({_KEY})|id|batch|plate|group|subtype")
TOTAL = _words("((grand~)?totals?|sum|summe|gesamt|mean|median|average|avg|sd|std(~dev)?|sem):?")
ROW_NUMBER = _words(r"unnamed: 0(\.\d)?|level_0|index|\.\.\.\d|x(\.\d)?|row|no\.?|nr\.?|#")
SPECTRAL_AXIS = _words("(m/?z|mass|ppm|wave~(length|number)|raman~shift)( ?[(\\[].*)?")
# What the tools of sequencing and mass spectrometry write beside each feature
FEATURE_DETAIL = _words(
    FEATURE_ID.pattern,
    SPECTRAL_AXIS.pattern,
    "(gene~|effective~)?(length|(bio)?type)|name|description|chr(om(osome)?)?|start|end|strand",
    "taxonomy|rt|retention~time|formula",
)
FOOTNOTE = _words(r"[*#!†].*|\S+: .*|(\S+ ){3}.*")
UNITS = _words(r"|units?|[(\[].*[)\]]|[^\w]+")

# Files and sheets
LABEL_TABLE = _words(_TRUTH, "y|targets?|class(es)?", ".*[ _.-]labels?", "labels?[ _.-].*")
ANNOTATION_TABLE = _words(
    "annotations?|meta(~data)?|col~data|pheno~data|samples?~(info|sheet|annotations?|metadata)"
)

# Names that programs make up, and that so say nothing by being in two tables
MADE_UP_FEATURE = _words(f"(|v|x|f|c|g|col|column|feat|pc|dim|{_FEATURE})~\\d+")
MADE_UP_SAMPLE = _words(f"({_SAMPLE}|gsm|srr)~\\d+|tcga[.-].*")
