// The Choices tab's result.
const tab = playgroundPage.tabs.choices;

mountTab(tab, {
  draw: (result, stage) => playgroundView.showScores(stage, endOf(result)),
  update() {}, // it arrives whole
  label: (result) => result.messages[0].label ?? `${endOf(result).best} · ${result.form.prompt}`,
});

if (!tab.results.current) {
  const intro = "Press Score to get the probability of every option from one pass of the model.";
  tab.results.stage.append(el("p.dp-intro", {}, intro));
}
