from casewright.model.source_traits import SourceTraits
from casewright.sources.base.descriptor import SourceDescriptor

SOURCE = SourceDescriptor(
    package=__package__,
    title="interlocks",
    suffixes={".switches": "text"},
    claims=lambda path: path.is_file() and path.read_bytes().startswith(b"# switches"),
    commands=("generate",),
    options={"faults"},
    default_criterion="coc",
    traits=SourceTraits(noun="interlock"),
)
