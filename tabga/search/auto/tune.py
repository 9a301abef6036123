class K:
    rate = 0.3
    floor = 0.02
    hot = 0.1
    cold = 0.003
    feas = 0.4
    pen = 0.1
    per = 100
    batch = 100
