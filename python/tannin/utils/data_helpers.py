from tannin._results import OVDict as OVDict
