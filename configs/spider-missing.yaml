# Figure 2 of Mai (2023): remove a share of the cells, and predict those
study: data
protocol: published
seed: 1
replicates: 100
data: spider  # for your own data, name its files instead, relative to this one:
# X: sites.csv
# Y: species.csv
missing: [0.1, 0.2, 0.3]
methods: [LMC-logit, LMC-H, MALA-logit, MALA-H, mRRR]
