# A corner of Table 2 of Mai (2023), with few replicates but chains of full length
study: simulation
protocol: published
seed: 1
replicates: 5
n: 100
dimensions: [{p: 12, q: 8}]
rank: 2
truth: exact
settings: [I.1, I.3, II.1]
missing: [0, 0.3]
methods: [LMC-logit, LMC-H, MALA-logit, MALA-H, mRRR]
