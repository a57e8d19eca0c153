"""Whether a table's rows follow time, belong to entities, or are independent."""

from tabtrial.auto.structure.choice import Structure, find_structure

__all__ = ["Structure", "find_structure"]
