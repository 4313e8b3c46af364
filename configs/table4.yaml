# Table 4 of Mai (2023), doi:10.1007/s11222-023-10314-3
study: simulation
protocol: published  # as the paper's scripts run; leave this out for the corrected sampler
seed: 1
replicates: 100
n: 100
dimensions: [{p: 12, q: 8}]
rank: 2
truth: approximate
settings: [I.1, I.2, I.3, I.4, II.1, II.2]
missing: [0, 0.1, 0.3]
methods: [LMC-logit, LMC-H, MALA-logit, MALA-H, mRRR]
