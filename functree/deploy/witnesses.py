from functree.analysis.witnesses import witnesses as witnesses
