"""STOMP: the closest pair of windows gives a centre, whose set is all within a radius. It is PanMP at one length."""

from stmotif_spark.analyses.sets.methods import RATIO, Method
from stmotif_spark.analyses.sets.methods.panmp import find

METHOD = Method(find, (RATIO,))
