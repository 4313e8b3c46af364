# Figure 1 of Mai (2023): fit on 23 sites, predict the other 5
study: data
protocol: published
seed: 1
replicates: 100
data: spider  # for your own data, name its files instead, relative to this one:
# X: sites.csv
# Y: species.csv
test_rows: 5
methods: [LMC-logit, LMC-H, MALA-logit, MALA-H, mRRR]
