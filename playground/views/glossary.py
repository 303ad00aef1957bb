"""The terms of art. The view explains each where it first appears, and docs/glossary.md lists the same sentences."""

GLOSSARY = {
    "language model": "A neural network that reads a text and gives a probability to each token that could come next.",
    "token": "A piece of text that a model reads and writes as one unit: a word, part of a word, a digit or a mark.",
    "end token": "The token that a model writes to say that it has finished. It is no part of the text.",
    "vocabulary": "All the tokens that a model knows. There are usually between 30,000 and 250,000.",
    "prompt": "The text that the model is given, and that it answers.",
    "constraint": "A rule for the shape of the whole answer: a regex, a JSON schema or a grammar.",
    "regex": "A pattern for text. For example, [0-9]{3} is three digits, and yes|no is either word.",
    "JSON schema": "A description of JSON data: which keys it has, and what type each value is.",
    "grammar": "Named rules that can call each other, so that they can describe nesting, such as brackets.",
    "mask": (
        "A filter that is laid over the model's choices before each token. It blocks every token that would break the "
        "constraint, and the model chooses among the rest."
    ),
    "tool call": "A request that a model writes for a program to carry out: a tool's name, and arguments for it.",
    "trigger": "A text such as <tool_call> that turns the mask on. Until the model writes one, it may write anything.",
    "structural tag": "A constraint for free text in which a trigger opens a constrained part, such as a tool call.",
    "forced": "The constraint left only one way for the text to go on. Several tokens may still be able to spell it.",
    "injected": "Written by the playground and not by the model. The model then reads it as its own words.",
    "state machine": (
        "A constraint drawn as circles and arrows. Each circle is a state, and its arrows are the text that may come "
        "next."
    ),
    "state": "A place in the state machine. It sums up the text so far, and it decides which tokens are allowed.",
    "accepting": "A state in which the text is a full match, so the model may stop there. It has two rings.",
    "stack": "The rules of a grammar that have begun and not yet ended, with the outermost first.",
    "continuation text": (
        "Words such as “But wait,” that are written in place of the end token, so that the model has to go on."
    ),
    "tries": "How many times the continuation text is written before the model is let stop.",
    "round": "What the model writes between one attempt to stop and the next.",
    "probe": "A question that is put to the model after each round, to see which answer it would give if it stopped.",
    "belief": "The model's own probability for a whole answer, as a share of all the answers that were allowed.",
    "coverage": (
        "How much of the model's probability the allowed answers hold. When it is low, the model would rather have "
        "written something else."
    ),
    "choice tree": "The answers spelled out token by token. Answers that begin with the same tokens share a branch.",
    "logprob": "The natural logarithm of a probability: 0 is certain, and −4.6 is 1%.",
    "log loss": "The mean of −logprob of the true label. Lower is better, and a confident mistake costs the most.",
    "Brier score": "The mean squared distance between the probabilities and the truth. 0 is perfect.",
    "calibration error": "How far the model's confidence is, on average, from how often it is right. 0 is perfect.",
    "weighted kappa": "Agreement with the labels on a scale, where a near miss counts less. 0 is chance, 1 perfect.",
    "Spearman": "How well the model ranks the rows as the labels do, from −1 to 1.",
    "temperature": "How much chance plays in choosing a token. At 0 the likeliest allowed token always wins.",
    "top-p": "Only the likeliest tokens, up to this share of the probability, can be drawn.",
    "chat template": "The markers that a chat model expects around each message.",
    "precision": "How many bits hold each of the model's numbers. Fewer shift the probabilities, and can save memory.",
    "engine": "The program that works out the mask. Outlines runs state machines, and llguidance runs grammars.",
}
