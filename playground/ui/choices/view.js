// The Choices tab's result. A notice leaves the last result in place.
const notice = noticeLine();
const intro = "Press Score to get the probability of every option from one pass of the model.";
const stage = el("div", {}, el("p.dp-intro", {}, intro));
root.append(el("div.dp-stack", {}, notice, stage));

onValue((text) => {
  const update = JSON.parse(text || "{}");
  notice.show(update.notice, update.isError);
  if (update.scores) playgroundView.showScores(stage, update.scores);
});
