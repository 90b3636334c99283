// The keyboard behavior of an ARIA tab list: only the selected tab is in the tab order, and arrow keys switch tabs.

export function setTabSelected(tab: HTMLElement, isSelected: boolean): void {
  tab.ariaSelected = String(isSelected);
  tab.tabIndex = isSelected ? 0 : -1;
}

export function enableArrowKeys(tabList: HTMLElement): void {
  tabList.onkeydown = ({ key }) => {
    const tabs = [...tabList.querySelectorAll<HTMLElement>("[role=tab]:not([hidden])")];
    const delta = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const nextTab = delta && tabs.at((tabs.findIndex((tab) => tab.tabIndex === 0) + delta) % tabs.length);
    if (!nextTab) return;
    nextTab.focus();
    nextTab.click();
  };
}
