"""XOR on a 2-4-1 sigmoid network, by cross-entropy and Polak-Ribière conjugate gradient."""

from fastrbf import MLPClassifier

X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]

model = MLPClassifier((4,), activation="logistic", solver="cg", max_iter=1000, random_state=0)
model.fit(X, y)

print(f"loss {model.loss_:.5f} after {model.n_iter_} iterations")
for row, probability in zip(X, model.predict_proba(X)[:, 1], strict=True):
    print(f"{row} -> {probability:.4f} -> {int(probability > 0.5)}")
print(f"accuracy: {model.score(X, y):.3f}")
