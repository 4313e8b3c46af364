# 1-bit matrix completion (Davenport et al. 2014): scores of low rank, logistic labels, half unseen
study: completion
seed: 1
replicates: 20
dimensions: [{rows: 40, columns: 40}, {rows: 100, columns: 100}, {rows: 500, columns: 500}]
rank: 2
missing: 0.5
# nuclear-true is told the true scores' nuclear norm; nuclear chooses its radius on held-out cells.
methods: [auto, nuclear, nuclear-true, prevalence, half, random]
