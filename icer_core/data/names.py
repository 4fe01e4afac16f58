"""The usual names of things. Each pattern is meant for ``fullmatch``, whatever the case."""

import re
from collections.abc import Iterable, Sequence


def _words(*choices: str | re.Pattern[str]) -> re.Pattern[str]:
    """In a choice, ~ stands for whatever may come between two words."""
    pattern = "|".join(c if isinstance(c, str) else c.pattern for c in choices)
    return re.compile(pattern.replace("~", r"[ _.\-]?"), re.IGNORECASE)


def matches(patterns: Iterable[re.Pattern[str]], header: Sequence[str]) -> list[int]:
    """The columns whose names match the first of the patterns that any name matches."""
    found = ([j for j, name in enumerate(header) if p.fullmatch(name)] for p in patterns)
    return next(filter(None, found), [])


_SUBJECT = "sample|patient|subject"
_SAMPLE = f"{_SUBJECT}|participant|individual|case|donor|specimen|cell|animal|mouse|obs|person"
_FEATURE = (
    "feature|gene|probe(~set)?|protein|transcript|peak|otu|asv|taxon|taxa|metabolite|mirna|cpg|snp"
    "|variable|var|analyte|ensembl(~gene)?|entrez(~gene)?|hugo"
)
_KEY = "id|identifier|name|no|nr|number|code|barcode"
_TRUTH = "(true|gt|gnd|class|cluster|ground~truth)?~(labels?|lables?)~\\d?|(ground~)?truth|gt|gnd"

# Variables of an array file
VIEW = _words("views?(~.*)?")
STANDARD_VIEW = _words(r"view_\d+")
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

# IDs. Which pattern applies depends on what else shows that a column or a variable holds IDs.
_ENDS_IN_ID = r"(.*[ _.\-])?id"
ID_VARIABLE = _words(f"({_SAMPLE})s?~(({_KEY})s?)?|ids?|names|row~names|barcodes?")
SAMPLE_ID = _words(f"({_SAMPLE})s?~({_KEY})?|(.*[ _.])?barcode|#~sample~id")
FEATURE_ID = _words(
    f"#?~({_FEATURE})s?~({_KEY}|symbol)?s?|symbol|(id|composite~element|hybridization)~ref"
)
GENERIC_ID = _words(_ENDS_IN_ID, "ids|identifier|name|index|row~names?|key|(?-i:.*[a-z]I[Dd])")
ID_HEADER = _words(SAMPLE_ID, FEATURE_ID, GENERIC_ID)
FRONT_ID = _words(SAMPLE_ID, "id")  # in the first column, even over 12.1 and 12.2
FRAME_ID = _words(_ENDS_IN_ID, f"({_SUBJECT})id")  # among a data frame's features

# Other columns of a table
UNNAMED = _words(r"|unnamed: 0(\.\d)?|__index_level_0__|\.\.\.1|row")
LABEL_COLUMN = _words(_TRUTH, "class|true~class|y~true")
MAYBE_LABEL_COLUMN = _words("y|target|cluster")
CLASS_WORD = _words("(.*~)?subtypes?|(cell~)?types?|diagnosis|category|categories|species")
CLASS_COLUMNS = (LABEL_COLUMN, MAYBE_LABEL_COLUMN, CLASS_WORD)  # the likeliest first
DOUBTFUL_FEATURE = _words(MAYBE_LABEL_COLUMN, f"({_SAMPLE})~({_KEY})|id|batch|plate|group|subtype")
TOTAL = _words(
    "((grand~)?totals?|sum|summe|gesamt|mean|median|average|avg|sd|std(~dev)?|sem):?",
    "(row|col)~(sum|mean)s?",
)
STATISTIC = _words(
    r"(.*[ _.(\-])?(mean|median|average|avg|sd|st~d(~dev)?|variance|cv|min(imum)?"
    r"|max(imum)?|sum|total)s?([ _.(\-%]\D*)?|\d\d%|count"
)
ROW_NUMBER = _words(r"unnamed: 0(\.\d)?|level_0|index|\.\.\.\d|x(\.\d)?|row|idx|no\.?|nr\.?|#")
SPECTRAL_AXIS = _words("(m/?z|mass|ppm|wave~(length|number)|raman~shift)( ?[(\\[].*)?")
FEATURE_AXIS = _words(FEATURE_ID, SPECTRAL_AXIS)
# What the tools of sequencing and mass spectrometry write beside each feature, and never a sample
SURE_DETAIL = _words(
    "chr(om(osome)?)?|strand|cytoband|genomic~coordinate|gene~(name|symbol)|taxonomy|m/z",
    "(?-i:[Mm]z)|eff(ective)?~length",
    "neutral~mass.*|base~mean|log2?~(fc|fold~change|cpm)|padj|adj~p~val|q~values?|rt ?[(\\[]min.",
)
FEATURE_DETAIL = _words(
    FEATURE_AXIS,
    SURE_DETAIL,
    "(gene~|transcript~)?(length|(bio)?type)|name|description|start|end|stop|width",
    "pos(ition)?|(locus|tax(onomy)?|ncbi~tax)~id|gc|rt|retention~(time|index)( ?[(\\[].*)?",
    "formula|charge|mw|lfcse|p~val(ue)?|fdr|ave~expr|%.*",
)
# What a table of features says of each, and what such a table is called
ABOUT_FEATURE = _words(
    SURE_DETAIL,
    FEATURE_ID,
    SPECTRAL_AXIS,
    "(gene|transcript)~(length|(bio)?type)|biotype|rt|retention~(time|index).*|formula|adduct|mw",
    "(super|sub)?~pathway|(hmdb|kegg|chebi|pubchem|uniprot|cas)(~id)?|inchi(~key)?|smiles|compound",
    "kingdom|phylum|genus|(qc~)?rsd|l[lu]?o[dq]|units?",
)
FEATURE_TABLE = _words(
    rf"(.*[ _.\-])?({_FEATURE}|compound|chemical|lipid|marker|row|tax)s?"
    "~(info(rmation)?|annot(ations?)?|meta(~data)?|names|list|details|map(ping)?|key|dictionary)",
    "row~data|f~data|var|taxonomy|tax~table|(data~)?dictionary|code~book",
)
# What describes a sample beside an assay's features, but is itself one in a clinical table
TRAIT = _words("age|sex|gender|bmi|stage|grade|time|day|year|rin")
# What describes a sample, where it stands beside an assay's features
SAMPLE_DETAIL = _words(
    DOUBTFUL_FEATURE,
    CLASS_WORD,
    TRAIT,
    "condition|treatment|arm|cohort|site|cent(er|re)|visit|time~point|run|well|lane|replicate",
    "(disease|vital)?~(status|state)|outcome|response|event|phenotype|genotype|disease|dx|tissue",
    "(injection|run)~order|lib(rary)?~size|total~(.*~)?(reads|counts)|metadata_.+",
    "(os|pfs|dfs|dss|rfs)~(time|days|months|status|event)|n~(count|feature|gene|read|umi)s?(_.+)?",
)
# What only a table of samples has a column for
SURE_SAMPLE_DETAIL = _words(
    TRAIT, "batch|plate|subtype|diagnosis|condition|treatment|cohort|site|tissue|genotype|diet"
)
# What a counter could give to no feature: htseq-count, STAR, featureCounts, HUMAnN and MetaPhlAn
SUMMARY = _words(
    "__.+|n_(unmapped|multimapping|nofeature|ambiguous)|no_feature|too_low_aqual",
    "not_aligned|alignment_not_unique|unassigned_.+|unmapped",
    "(?-i:UNINTEGRATED|UNGROUPED|UNKNOWN|UNCLASSIFIED)",
)
LEFT_OVER = _words(r"ambiguous|unassigned|unclassified|\*")  # likewise, but only among many
# Which of a counter's measures are its counts: salmon, kallisto, RSEM, Bracken and the GDC
COUNTS = _words("(est|expected|read|raw)?~counts?|(num|new~est)~reads|unstranded")
SUBHEADER = _words(r"cde_id:.*|#q2:.*|#!\{.*")  # TCGA's, QIIME's and Perseus's
FOOTNOTE = _words(r"[*#!†].*|\S+: .*|(\S+ ){3}.*|\w+_end|\(\d+ rows?\)")
UNITS = _words(r"|units?|[(\[].*[)\]]|[^\w]+")

# The columns of a long table, in order of preference. The first of each is certain, as in MOFA's
# and melt's; the others count only where samples and features repeat.
LONG_COLUMNS = {
    role: [_words(f"({word})s?(~(id|name|symbol))?") for word in words]
    for role, words in {
        "sample": (_SUBJECT, "primary", f"(.*_)?({_SAMPLE})|.*barcode|colname|.*run|file|id"),
        "feature": (
            "feature|variable",
            f"rowname|{_FEATURE}|marker|target|compound|lipid|species|genus",
            "name|key|test|parameter|measure|item|assay",
        ),
        "view": ("view|assay|modality|omic", "data~type"),
        "value": (
            "value",
            ".*(count|abundance|intensity|intensities|quantity)|read|expr(ession)?|tpm|fpkm|cpm",
            "beta|concentration|area|ct|cq|measurement|result|level|signal|score",
        ),
    }.items()
}

# Files and sheets
LABEL_TABLE = _words(_TRUTH, "y|targets?|class(es)?", ".*[ _.-]labels?", "labels?[ _.-].*")
ANNOTATION_TABLE = _words(
    "annotations?|meta(~data)?|col~data|pheno~data|samples?~(info|sheet|annotations?|metadata)"
)

SAMPLE_MAP = _words("(samples?|ids?)~map(ping)?")
TABLES_WITH_A_ROLE = (_words(_TRUTH), ANNOTATION_TABLE, SAMPLE_MAP)
MAIN_ID = (_words("primary"), _words(f"({_SUBJECT})~(id)?|id"))  # in a sample map

# Outcomes. A sure name is one by itself, and the others only as a time beside an event.
_ENDPOINT = (
    "os|pfs|pfi|dfs|dfi|dss|rfs|efs|dmfs|ttp|surv|fu|(last~)?follow~up"
    "|(overall|(progression|disease|relapse|recurrence|event|metastasis)~free|disease~specific)?"
    "~survival"
)
_ENDING = "death|event|relapse|recurrence|progression|metastasis"
_UNIT = "days?|weeks?|months?|mos?|years?|yrs?"
_IN_UNITS = rf"(~(in~)?[(\[]?({_UNIT})[)\]]?)?"
_SURE_TIME = _words(
    rf"_?({_ENDPOINT})~(time{_IN_UNITS}|(in~)?[(\[]?({_UNIT})[)\]]?)",
    f"(time|{_UNIT})~(of~)?({_ENDPOINT})",
    rf"(.*\.)?(time|{_UNIT})~to~(last~.+|(new~tumor~)?({_ENDING})).*",
    "(death|last~contact)~days~to",
)
_SURE_EVENT = _words(
    f"_?({_ENDPOINT})~(stat(us)?|event|ind(icator)?|cens(or(ed|ing)?)?)",
    f"(status|event)~({_ENDPOINT})",
    r"(.*\.)?vital~status|death~(event|status)|(is~)?(dead|died|deceased)|death",
)
SURE_OUTCOME = _words(_SURE_TIME, _SURE_EVENT, "overall~survival")
TIME = _words(_SURE_TIME, f"_?({_ENDPOINT})|(event~)?(time|duration){_IN_UNITS}|{_UNIT}")
EVENT = _words(
    _SURE_EVENT,
    f"_?({_ENDPOINT}|{_ENDING})(~(status|observed|occurred))?",
    "events|status|outcome|cens(or(ed|ing)?)?|cnsr|alive|relapsed|recurred|progressed",
)
CLINICAL_DETAIL = _words(
    SAMPLE_DETAIL, "(.*[ _.])?(age|sex|gender|female|male|stage|grade|race|birth)([ _.].*)?"
)
# The names of files, sheets and variables: those that may be such a table, and those that say so
_OUTCOMES = "survival|surv|outcomes?|follow~up|endpoints?"
ABOUT_OUTCOMES = _words(rf"(.*[ _.\-])?({_OUTCOMES})([ _.\-].*|data|\d+)?")
OUTCOME_TABLE = _words(rf"(.*[ _.\-])?({_OUTCOMES})(~(data|table|info|\d+))?|os|pfs|dfs|rfs")

# Single cells
BARCODE = re.compile(r".*[ACGT]{8,}.*")
SAMPLE_TAGS = _words("multiplexing~capture|hto")
# The controls of Xenium, MERSCOPE, CosMx and GeoMx, as types of features and as features
CONTROL_TYPE = _words(
    "(neg(ative)?~control|unassigned|deprecated|blank)~(probe|codeword)s?",
    "(neg(ative)?|genomic|system)~controls?|neg(ative)?~(probe|prb)s?|false~codes?",
)
CONTROL_FEATURE = _words(
    r"(neg~control~(probe|codeword)|(unassigned|deprecated)~codeword|genomic~control)[_-].+",
    r"(blank|neg~prb|neg~probe|system~control|false~code|intergenic~region)~\d+",
    r"blanks?|neg~probe-.+|(?-i:antisense_[A-Z]\w+)",
)
CONTROL_OR_NEGATIVE = _words(CONTROL_FEATURE, r"negative|(?-i:Negative\d+)")
ASSAY = _words("(.*[_.])?(prot(ein)?s?|adt|cite(~seq)?|antibod(y|ies)|atac|peaks?)([_.].*)?")
EMBEDDING = _words(
    "_.*|.*(pca|umap|tsne|lsi|svd|latent|harmony|scvi|totalvi|spatial|diffmap|emb|mofa|draw).*",
    "x_(?!prot|adt|cite).*",
)
# A barcode of the NCI's cohorts. Its first group ends with the sample.
ALIQUOT = re.compile(r"((?:TCGA|TARGET)([-._])\w{2}\2[A-Z0-9]{4,6}\2\d\d)(?:[A-Z](?:\2.*)?)?")

# What stands in a cell for a gap
_NA_WORDS = (
    "NA|N/A|n.a.|NaN|-NaN|<NA>|Null|None|Missing|.|-|?|--|'--|Not Reported|Not Available|"
    "Not Applicable|Filtered|[Not Available]|[Not Applicable]|[Not Evaluated]|[Not Reported]|"
    "[Unknown]|[Discrepancy]|[Pending]|[Completed]|Unknown|Not Done|Not Measured|\\N"
)
NA_VALUES = frozenset(
    spelling
    for word in _NA_WORDS.split("|")
    for spelling in (word, word.lower(), word.upper(), word.capitalize(), word.replace(" ", "\xa0"))
) | {"#N/A", "#NV", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"}
NA_VALUES |= {"#N/A N/A", "#NA", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}  # which pandas knows
# Among words these may well be classes.
NA_OR_LEVEL = ("none", "missing", "-", "filtered", "unknown", "not done", "not measured")
UNKNOWN = _words("unknown|unk|not~(done|measured|assessed|known)")  # a gap only among numbers

# What stands among labels for a sample whose class is not known. None may well be a class.
NO_CLASS = _words(
    r"[(\[<]?(unk(nown)?|un~(assigned|labell?ed|annotated|classified|determined|defined|typed"
    r"|identified|specified)|not~(assigned|labell?ed|annotated|classified|determined|known"
    r"|available|applicable|reported|evaluated)|no~label|missing|#?n[/.]?a\.?|nan|null)[)\]>]?",
    r"[?.\-]*",
)

# Names that programs generate. Two tables may share them by chance.
GENERATED_FEATURE = _words(f"(|v|x|f|c|g|col|column|feat|pc|dim|{_FEATURE})~\\d+")
NUMBERED_FEATURE = _words(f"(feat|compound|lipid|marker|{_FEATURE})~\\d+")
SHORT_SAMPLE = _words(r"s~\d+")  # or a sensor's
GROUPED_SAMPLE = _words(
    r"(.*[ _.\-])?(ctrl|control|wt|ko|(un)?treated|tumou?r|normal|healthy|rep(licate)?)~\d+"
)
GENERATED_SAMPLE = _words(
    f"({_SAMPLE})~\\d+|(gsm|srr)\\d+.*|(tcga|target|cptac|gtex|ccle|c3[ln])[.-].*|ach[.-]\\d{{6}}",
    "[acgt]{12,18}([-._].*)?",
)
GENE_SYMBOL = re.compile(r"[A-Z](?!.*\d{3})[A-Za-z\d-]+")
# The accessions of features, which no sample has
KNOWN_FEATURE = _words(
    r"ens[a-z]*[gtp]\d{6,}.*|mimat\d+|[a-z]{3}[-.](mir|let)[-.].*|cg\d{8}|rs\d{3,}(_\w+)?|.*_at",
    r"ilmn_\d+|hmdb\d+|[nx][mpr]_\d+.*|(otu|asv)_?\d+|[kd]__.*|chr\w+[:_-]\d+[-_]\d+",
    r"(?-i:[A-Z][A-Z0-9.-]+)( \(\d{2,}\)|\|\d+)|[acgt]{60,}",
)


def words_in(name: str) -> list[str]:
    """Its runs of letters and of digits: rna, run and 2 for rna_run2."""
    return re.findall(r"[^\W\d_]+|\d+", name)


def most_match(pattern: re.Pattern[str], entries: list[str]) -> bool:
    return sum(map(bool, map(pattern.fullmatch, entries))) >= max(1, 0.8 * len(entries))


def are_gene_symbols(entries: list[str]) -> bool:
    """Unlike IDs such as AB12, they begin in many ways."""
    stems = {name[:3] for name in entries if name[:3].isalpha()}
    return most_match(GENE_SYMBOL, entries) and 3 * len(stems) > len(entries)
